package runner

import (
	"context"
	"encoding/json"

	"github.com/proctreeexporter/proctree_exporter/internal/config"
	"github.com/proctreeexporter/proctree_exporter/internal/control/contain"
)

// handover is what the guardian needs to end the tree as this process would, if this process is killed.
type handover struct {
	ConfigFile, PodLogs string
	Outputs             []uint64
}

func (r *run) handover() []byte {
	text, _ := json.Marshal(handover{r.ConfigFile, r.PodLogs, r.outputs}) // cannot fail for these types
	return text
}

// TakeOver reports whether this process is the guardian of a run that was killed. If so, it has ended the tree, and has
// spared what that run would have spared.
func TakeOver(ctx context.Context) bool {
	tree := contain.HandedOver()
	if tree == nil {
		return false
	}
	var h handover
	_ = json.Unmarshal(tree.Handover, &h) // this same program wrote the text
	r := &run{Options: Options{Options: tree.Options, Stop: true, PodLogs: h.PodLogs}, tree: tree, outputs: h.Outputs}
	var err error
	if r.Config, err = config.Load(h.ConfigFile); err != nil {
		r.Config = &config.Config{} // the file has changed since the start, and the tree must end all the same
	}
	r.conclude(ctx, r.find(ctx))
	return true
}
