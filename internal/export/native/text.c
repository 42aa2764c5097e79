/* Formats of Go's package fmt, which Kiln has cut into pieces. */

/* A piece is text, and then a number unless its verb is 0. A precision of -1 is none. */
typedef struct {
	const char *text;
	int length;
	char verb, type, plus, minus, sharp, space, zero;
	int width, precision;
} kilnx_piece;

typedef struct {
	const char *file;
	int line;
	const kilnx_piece *pieces;
} kilnx_site;

/* The longest number is a float with 309 digits before its point and 999 after. */
typedef struct {
	int length;
	char bytes[1400];
} kilnx_text;

static void kilnx_put(kilnx_text *text, int byte, int count) {
	while (count-- > 0) text->bytes[text->length++] = (char)byte;
}

static void kilnx_puts(kilnx_text *text, const char *more) {
	while (*more) kilnx_put(text, *more++, 1);
}

static void kilnx_digits(kilnx_text *text, unsigned long long value, unsigned base, int least, int upper) {
	int count = 1;
	for (unsigned long long rest = value; rest /= base;) count++;
	kilnx_put(text, '0', count > least ? count : least);
	for (int at = text->length; value; value /= base)
		text->bytes[--at] = (upper ? "0123456789ABCDEF" : "0123456789abcdef")[value % base];
}

static void kilnx_insert(kilnx_text *text, int at, int byte, int count) {
	if (count <= 0) return;
	__builtin_memmove(text->bytes + at + count, text->bytes + at, (kilnx_size)(text->length - at));
	__builtin_memset(text->bytes + at, byte, (kilnx_size)count);
	text->length += count;
}

static void kilnx_sign(kilnx_text *text, const kilnx_piece *piece, int negative) {
	kilnx_put(text, negative ? '-' : piece->plus ? '+' : ' ', negative || piece->plus || piece->space);
}

static void kilnx_integer(kilnx_text *text, const kilnx_piece *piece, unsigned long long value) {
	int verb = piece->verb, negative = piece->type == 'i' && value >> 63, least = piece->precision;
	if (!least && !value) return;
	kilnx_sign(text, piece, negative);
	if (least < 0 && piece->zero) least = piece->width - text->length;
	if (verb == 'O') kilnx_puts(text, "0o");
	if (piece->sharp) kilnx_puts(text, verb == 'b' ? "0b" : verb == 'x' ? "0x" : verb == 'X' ? "0X" : "");
	int start = text->length, octal = verb == 'o' || verb == 'O';
	kilnx_digits(text, negative ? -value : value, verb == 'd' ? 10 : verb == 'b' ? 2 : octal ? 8 : 16, least, verb == 'X');
	kilnx_insert(text, start, '0', piece->sharp && octal && text->bytes[start] != '0');
}

#ifdef KILNX_PRINTS
static int kilnx_float(kilnx_text *text, const kilnx_piece *piece, unsigned long long bits);
static int kilnx_character(kilnx_text *text, const kilnx_piece *piece, unsigned long long value);
#endif

/* Appends a value, and says whether its width may be made up with zeros in front. */
static int kilnx_value(kilnx_text *text, const kilnx_piece *piece, unsigned long long value) {
	if (piece->type == 'b') {
		kilnx_puts(text, value ? "true" : "false");
		return 1;
	}
#ifdef KILNX_PRINTS
	if (piece->type == 'f' || piece->type == 'd') return kilnx_float(text, piece, value);
	if (piece->verb == 'c' || piece->verb == 'q' || piece->verb == 'U') return kilnx_character(text, piece, value);
#endif
	kilnx_integer(text, piece, value);
	return 0;
}

/* Gives a site's text to a function, a part at a time. */
static void kilnx_format(const kilnx_site *site, const long long *values, void (*write)(void *, const char *, int), void *to) {
	for (const kilnx_piece *piece = site->pieces;; piece++) {
		write(to, piece->text, piece->length);
		if (!piece->verb) return;
		kilnx_text text;
		text.length = 0;
		int zeros = kilnx_value(&text, piece, (unsigned long long)*values++) && piece->zero, missing = piece->width;
		for (int i = 0; i < text.length; i++) missing -= (text.bytes[i] & 0xc0) != 0x80;
		kilnx_insert(&text, piece->minus ? text.length : 0, zeros ? '0' : ' ', missing);
		write(to, text.bytes, text.length);
	}
}
