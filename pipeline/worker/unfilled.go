package worker

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"redstream/historise"
	"redstream/internal/loads"
	"redstream/pipeline/wire"
	"redstream/record"
)

// rejectUnfilled stores an event that left out a value which the key never had.
func (m *merge) rejectUnfilled(ctx context.Context, unit historise.Unit, s *historise.Statement) error {
	var missing []string
	sent := map[string]string{}
	for _, column := range m.target.Table.Columns {
		switch v := s.Row.Get(column.ID); {
		case v.Kind == record.KindUnavailable:
			missing = append(missing, column.Name)
		case !v.IsNull():
			sent[column.Name] = v.String()
		}
	}
	raw, err := json.Marshal(sent)
	if err != nil {
		return err
	}
	key, _ := m.target.Table.Rule.Split(unit)
	source, origin := m.originOf(unit, s)
	return m.target.Reject(ctx, source, []loads.Rejected{{
		Origin: origin, Key: key.String(), Raw: string(raw),
		Reason: "the event leaves out the unchanged " + strings.Join(missing, ", ") + ", and no earlier row of this key is stored; " +
			"take a snapshot, or set REPLICA IDENTITY FULL on the source table",
	}})
}

func (m *merge) originOf(unit historise.Unit, s *historise.Statement) (source, origin string) {
	if load := m.target.Running; m.run[0].Load != 0 {
		return load.Source, loads.AtLine(load.FileName, s.Origin)
	}
	at := slices.IndexFunc(m.run, func(chunk wire.Chunk) bool {
		if chunk.KnownAt != s.KnownAt {
			return false
		}
		entries, _ := chunk.Entries(nil) // they have been read before
		return slices.ContainsFunc(entries, func(e wire.Entry) bool { return e.Origin == s.Origin && e.Unit == unit })
	})
	from := m.run[max(at, 0)].Origin
	return from.Source, loads.AtOffset(from.Topic, from.Partition, s.Origin)
}
