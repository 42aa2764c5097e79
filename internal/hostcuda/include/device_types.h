// What the toolkit has in this header is built in.
