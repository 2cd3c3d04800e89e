package debezium_test

import (
	"testing"

	"redstream/sources/debezium"
)

// BenchmarkDecode decodes real inserts with their keys: into a table of eight
// columns, and into one with a column of every type.
func BenchmarkDecode(b *testing.B) {
	for _, table := range []string{"defaults", "kinds"} {
		for _, form := range []string{"json", "bare", "flat", "avro", "flat-avro"} {
			b.Run(table+"/"+form, func(b *testing.B) {
				r := load(b, form)
				decoder, m := debezium.NewDecoder(debezium.Options{Registry: r.registry(b)}), r.messages(table)[0]
				expect(b, decode(b, decoder, m).Problem, "")
				b.ReportAllocs()
				ctx := b.Context()
				for b.Loop() {
					if _, err := decoder.Decode(ctx, m); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
