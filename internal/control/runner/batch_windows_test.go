package runner

import (
	"testing"

	"github.com/proctreeexporter/proctree_exporter/internal/dev/stage"
)

// Wine's cmd.exe expands a batch file's arguments once more than that of Windows, so no % can pass through it.
func TestPercentSignsAreHiddenFromCmd(t *testing.T) {
	t.Setenv("ComSpec", "cmd.exe")
	_, got, err := batchCommand(`C:\5%\a.cmd`, []string{"%OS%"}, " %OS%")
	stage.Must(t, err)
	if want := `cmd.exe /d /e:on /v:off /s /c ""C:\5%%cd:~,%\a.cmd" "%%cd:~,%OS%%cd:~,%""`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
