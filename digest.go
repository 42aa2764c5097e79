package kiln

// SourceDigest identifies the text that a program was compiled from, with all that it includes or imports. It is
// the same for every target and release of Kiln, wherever the files lie and however their lines end, so it can be
// stored. Options are no part of it. For a [Keyed] source it stands for the key, and for compiled code for the code.
// It is empty for a [Link], and for a file of several pieces of code.
func (p *Program) SourceDigest() string {
	if p.origin == nil {
		return ""
	}
	return p.origin.SourceDigest(p.request)
}
