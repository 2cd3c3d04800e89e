package integration_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestFileThatIsStillOpenWaits(t *testing.T) {
	p := fileProject(t, "tables: {t: {key: id}}\nsources: {t: {file: {match: '*.csv'}}}")
	writer, err := os.OpenFile(filepath.Join(p.Dir, p.Write("data/input/t_2025-01-01.csv", "id,v\n1,A\n")), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		t.Fatal(err)
	}
	run := p.Start("run")
	run.AwaitLog("still writing")
	_, err = writer.WriteString("2,B\n")
	if err = errors.Join(err, writer.Close()); err != nil {
		t.Fatal(err)
	}
	run.Await(`SELECT status, rows_read FROM red.loads`, "loaded|2")
	run.Stop()
}
