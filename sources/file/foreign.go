package file

import (
	"bytes"
	"fmt"
	"regexp"
	"unicode/utf8"
)

var signatures = []struct{ prefix, cause string }{
	{"\xff\xfe", utf16Cause},
	{"\xfe\xff", utf16Cause},
	{"\x1f\x8b", "the file is compressed with gzip: unpack it first"},
	{"\x28\xb5\x2f\xfd", "the file is compressed with zstd: unpack it first"},
	{"PK\x03\x04", "the file is a ZIP archive or an Excel workbook: unpack it, or save it as CSV UTF-8"},
	{"\xd0\xcf\x11\xe0", "the file is an Excel workbook: save it as CSV UTF-8"},
	{"PAR1\x15", "the file is Parquet: export it as CSV"},
}

const utf16Cause = "the file is UTF-16: save it as UTF-8"

var otherDelimiters = []struct {
	char byte
	name string
}{{';', "semicolons"}, {'\t', "tabs"}, {'|', "pipes"}}

var (
	asciiAsUTF16 = regexp.MustCompile(`^\x00?[ -~]\x00[ -~]\x00`)
	controlByte  = regexp.MustCompile(`[\x00-\x08\x0e-\x1f]`)
	quotedText   = regexp.MustCompile(`"[^"]*("|$)`)
)

// foreignFormat explains a header that shows the file to be of another kind,
// and otherwise returns "". Such a file would load as one column of nonsense.
func foreignFormat(header []byte, delimiter byte) string {
	for _, s := range signatures {
		if bytes.HasPrefix(header, []byte(s.prefix)) {
			return s.cause
		}
	}
	const sampleBytes = 64 << 10
	sample := header[:min(len(header), sampleBytes)]
	unquoted := quotedText.ReplaceAll(sample, nil)
	switch {
	case asciiAsUTF16.Match(sample):
		return utf16Cause
	case controlByte.Match(sample):
		return "the file is binary, not text: export it as CSV"
	case bytes.ContainsRune(unquoted, '\r'):
		return "lines end in a CR that no LF follows: save the file with LF or CRLF line ends"
	case len(header) <= maxRowBytes && !utf8.Valid(header):
		return "the header is not UTF-8: save the file as UTF-8"
	}
	for _, other := range otherDelimiters {
		if bytes.Count(unquoted, []byte{other.char}) > bytes.Count(unquoted, []byte{delimiter}) {
			return fmt.Sprintf("the header is separated by %s: export the file with %q between fields, or quote the names that hold %s", other.name, delimiter, other.name)
		}
	}
	return ""
}
