package config

import (
	"maps"
	"math"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

const maxOffsetDays = 3660

var topicName = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)

// readSources also adds the tables that only Debezium sources name.
func readSources(v value, tables map[string]*Table) map[string]*Source {
	sources := map[string]*Source{}
	listed := maps.Clone(tables)
	for _, entry := range v.entries() {
		source := readSource(entry, listed)
		sources[source.Name] = source
		if source.Table != "" && tables[source.Table] == nil {
			tables[source.Table] = DefaultTable(source.Table)
		}
	}
	if len(sources) == 0 {
		v.fail("there is no source: add one, such as `sources: {wines: {file: {match: \"wines_*.csv\"}}}`")
	}
	return sources
}

func readSource(v value, listed map[string]*Table) *Source {
	field := v.fields("table", "domain", "file", "debezium", "mode", "bdate", "rename", "ignore",
		"identity", "delete_when", "valid_from", "valid_to", "max_rejected", "technical_time", "snapshots")
	s := &Source{
		Name:       v.name,
		Domain:     field("domain").text(DefaultDomain),
		File:       readFile(field("file")),
		Debezium:   readDebezium(field("debezium")),
		Rename:     readRename(field("rename")),
		Ignore:     field("ignore").names(),
		Identity:   field("identity").names(),
		DeleteWhen: readDeleteWhen(field("delete_when")),
		ValidFrom:  field("valid_from").text(""),
		ValidTo:    field("valid_to").text(""),
	}
	if (s.File == nil) == (s.Debezium == nil) {
		v.fail(`a source needs exactly one of file: {match: "*.csv"} and debezium: {topic: NAME}`)
	}
	if snapshots := field("snapshots"); snapshots.isSet() && (s.Debezium == nil || s.Debezium.Snapshots != "") {
		snapshots.fail("this is for Debezium sources only, and only once: remove it")
	} else if snapshots.isSet() {
		s.Debezium.Snapshots = snapshots.oneOf("", FullSnapshots, PartialSnapshots)
	}
	s.BDate = readBDate(field("bdate"), s)
	if limit := field("max_rejected"); limit.isSet() {
		s.MaxRejected = new(limit.integer(0, 0, math.MaxInt32))
	}
	if clock := field("technical_time"); clock.oneOf("load", "load", "source", "message", "extract") != "load" {
		clock.fail("%q is not supported yet: write load, or remove the field", clock.written())
	}

	s.Table = readSourceTable(field("table"), s, listed)
	events := listed[s.Table] != nil && listed[s.Table].Type == 3
	usualMode := "full"
	if events || s.BDate.Column != "" || s.Debezium != nil {
		usualMode = "delta"
	}
	s.Full = field("mode").oneOf(usualMode, "full", "delta") == "full"
	if s.Full && s.Debezium != nil {
		field("mode").fail("a Debezium source sends changes only: write delta, or remove the field")
	}
	for _, bound := range []value{field("valid_from"), field("valid_to")} {
		if events && bound.isSet() {
			bound.fail("an event (type 3) has a day and no period: name its column in bdate.column instead")
		}
	}
	return s
}

func readSourceTable(v value, s *Source, listed map[string]*Table) string {
	if s.Debezium != nil && s.Debezium.Pattern() {
		if v.isSet() {
			v.fail("the topic's {table} already names the tables: remove this field, or name a single topic")
		}
		return ""
	}
	name, written := SnakeCase(s.Name), s.Name
	if v.isSet() || listed[name] == nil {
		name, written = tableName(v, v.required("the table that this source feeds")), v.written()
	}
	if s.File == nil {
		return name
	}
	if table := listed[name]; table == nil {
		if meant, likely := nearest(name, slices.Sorted(maps.Keys(listed))); likely {
			v.fail("%q is not under tables: did you mean %q?", written, meant)
		} else {
			v.fail("%q is not under tables: list it there with its key", written)
		}
	} else if len(table.Key) == 0 {
		v.fail("files do not tell their key: add key: [COLUMN] to the table %q", written)
	}
	return name
}

func readFile(v value) *File {
	if !v.isSet() {
		return nil
	}
	match := v.fields("match")("match")
	file := &File{Match: match.text("")}
	if strings.Contains(file.Match, "/") {
		match.fail("%q holds a folder: give only the name of the files, and drop them into data/input", match.written())
	}
	if _, err := path.Match(file.Match, ""); err != nil {
		match.fail("%q is not a glob: use *, ? and closed [ranges]", match.written())
	}
	return file
}

func readDebezium(v value) *Debezium {
	if !v.isSet() {
		return nil
	}
	field := v.fields("topic", "registry", "unavailable_value", "decimals", "snapshots")
	d := &Debezium{
		Topic:       field("topic").required("the connector's topic, such as shop.public.wines"),
		Registry:    field("registry").url(),
		Placeholder: field("unavailable_value").text(DefaultPlaceholder),
		Decimals:    field("decimals").oneOf("", "string"),
		Snapshots:   field("snapshots").oneOf("", FullSnapshots, PartialSnapshots),
	}
	if topic := field("topic"); !topicName.MatchString(strings.Replace(d.Topic, tableMark, "t", 1)) {
		topic.fail("%q is not a topic: use a-z, A-Z, 0-9, '.', '_', '-' and at most one {table}", topic.written())
	}
	if d.Registry != "" && !isHTTPURL(d.Registry) {
		field("registry").fail("this is not a URL: write it as http://host:port or https://host")
	}
	return d
}

func isHTTPURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
}

func readBDate(v value, s *Source) BDate {
	field := v.fields("filename", "column", "offset")
	filename, offset := field("filename"), field("offset")
	bdate := BDate{
		Filename: filename.text(""),
		Column:   field("column").text(""),
		Offset:   offset.integer(0, -maxOffsetDays, maxOffsetDays),
	}
	for _, forFiles := range []value{filename, offset} {
		if s.Debezium != nil && forFiles.isSet() {
			forFiles.fail("this is for files only: remove it; an event's day is that of its commit, or of bdate.column")
		}
	}
	parts := strings.Replace(bdate.Filename, "YYYY", "YY", 1)
	for _, part := range []string{"YY", "MM", "DD"} {
		if filename.isSet() && strings.Count(parts, part) != 1 {
			filename.fail("%q needs YYYY (or YY), MM and DD once each, as in DD.MM.YYYY", filename.written())
		}
	}
	return bdate
}

// readRename lets several names have one target, since a source may have used
// each of them at some time.
func readRename(v value) map[string]string {
	rename := map[string]string{}
	for _, entry := range v.entries() {
		rename[entry.name] = sqlName(entry, entry.text(""))
	}
	return rename
}

func readDeleteWhen(v value) *DeleteWhen {
	if !v.isSet() {
		return nil
	}
	field := v.fields("column", "equals")
	when := &DeleteWhen{Column: field("column").required("the column that marks a deleted row")}
	for _, item := range field("equals").items() {
		if item.node.Style != 0 && item.written() == "" {
			when.Equals = append(when.Equals, item.expanded()) // "" in quotes is a value
			continue
		}
		when.Equals = append(when.Equals, item.text(""))
	}
	if len(when.Equals) == 0 {
		field("equals").fail("this is missing: give the value, or a list of values, that marks a deleted row")
	}
	return when
}
