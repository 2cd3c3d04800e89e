package config

import "strings"

// url returns a scalar that may be a URL with a password. Punctuation in a password makes
// parsers take some of it for the host or the path, which their errors quote.
func (v value) url() string {
	text := v.text("")
	scheme, rest, isURL := strings.Cut(text, "://")
	if !isURL || strings.Contains(scheme, "=") {
		return text
	}
	// The value of a parameter, as in PostgreSQL's ?user=me@server, may have an @.
	if address, query, found := strings.Cut(rest, "?"); found && strings.HasPrefix(scheme, "postgres") {
		name, _, _ := strings.Cut(query, "=")
		rest = address + "?" + name
	}
	if at := strings.LastIndex(rest, "@"); at >= 0 && strings.ContainsAny(rest[:at], "/?#@") {
		v.fail("percent-encode the punctuation in the URL's user, password and path: / as %%2F, ? as %%3F, # as %%23, @ as %%40 and %% as %%25")
	}
	return text
}
