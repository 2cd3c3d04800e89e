package integration_test

import (
	"testing"

	"redstream/integration/harness"
)

var typedFileTable = fileTable{name: "t", table: "key: id, columns: {id: integer, unit_price: numeric, since: date}"}

func TestFileSpellingsThatLoad(t *testing.T) {
	p := fileProject(t, fileConfig(typedFileTable))
	args := []string{"load", "t"}
	for i, text := range []string{
		`id,name,unit_price,since / 1,"a, b",1.5,2024-01-31 / 2,c,,`,
		`ID,Name ,Unit Price , SINCE / 1,"a, b",1.5,2024-01-31 / 2,c,,`,
		`id,name,unitPrice,since,, / 1,"a, b",1.5,2024-01-31,, / ,,,,, / 2,c,,,, / ,,,,,`,
		`id, name, unit_price, since / 1, "a, b", 1.5, 2024-01-31 /   / 2, c, , `,
		`"since","id","name","unit_price" / "2024-01-31","1.0","a, b","15e-1" / "","2","c",""`,
	} {
		args = append(args, p.DayFile(i+1, text))
	}
	p.Run(args...)
	p.Expect(`SELECT id, name, unit_price, since FROM psa.t ORDER BY id`, "1|a, b|1.5|2024-01-31", "2|c|NULL|NULL")
	p.Expect(`SELECT DISTINCT column_name FROM red.lineage ORDER BY 1`, "id", "name", "since", "unit_price")
}

func TestFileSpellingsThatAreRefused(t *testing.T) {
	p := fileProject(t, fileConfig(typedFileTable))
	const header = "id,unit_price,since / "
	for text, says := range map[string][]string{
		"id;unit_price;since / 1;1,5;":          {"semicolons", "export the file with ','"},
		"\xff\xfei\x00d\x00":                    {"UTF-16", "save it as UTF-8"},
		"Price list,, / ,, / " + header + "1,,": {`"Price list"`, "remove any title"},
		header + `1,"1,5",`:                     {`"1,5"`, "decimal point"},
		header + "1,1,5,":                       {"3 fields and this row 4", "in quotes"},
		header + "1,,01/02/2024":                {`"01/02/2024"`, "YYYY-MM-DD"},
		header + "1,, / " + header + "2,,":      {"line 3", "repeats the header"},
		"id,unit_price,since, / 1,,,note":       {"field 4", "name that column"},
	} {
		p.Fail(1, says, "load", "t", p.Write("list.csv", harness.Lines(text)), "--force")
	}
	p.Expect(`SELECT count(*) FROM psa.t`, "0")
}
