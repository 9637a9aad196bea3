package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/tlv/tlv/internal/objfile/cache"
	"github.com/tlv/tlv/internal/ui/view"
)

func (a *app) cacheCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "cache [clear]",
		Short:     "Show or clear the cache of indexes and inflated sections",
		Long:      "Show or clear the cache. TLV_CACHE_SIZE bounds it, and 0 turns it off.",
		Args:      arguments(0, 1),
		ValidArgs: []string{"clear"},
		RunE: func(cmd *cobra.Command, args []string) error {
			store, err := cache.Default()
			switch {
			case err != nil || len(args) == 0 || args[0] == "show":
			case args[0] == "clear":
				err = store.Clear()
			default:
				err = fmt.Errorf("usage: tlv %s", cmd.Use)
			}
			if err != nil {
				return err
			}
			items, err := store.List()
			if err == nil {
				a.output().Show(summarize(store, items))
			}
			return err
		},
	}
}

type cacheSummary struct {
	Dir   string       `json:"dir"`
	Size  uint64       `json:"size"`
	Limit uint64       `json:"limit"`
	Files []cachedFile `json:"files"`
	Error *view.Error  `json:"error,omitempty"` // why the cache is not in use
}

type cachedFile struct {
	BuildID  string    `json:"build_id"`
	Size     uint64    `json:"size"`
	LastUsed time.Time `json:"last_used"`
}

func summarize(store *cache.Cache, items []cache.Item) cacheSummary {
	summary := cacheSummary{Dir: store.Dir(), Limit: store.Limit(), Files: []cachedFile{}, Error: view.ErrorOf(store.Check())}
	position := map[string]int{}
	for _, item := range items {
		if _, seen := position[item.BuildID]; !seen {
			position[item.BuildID] = len(summary.Files)
			summary.Files = append(summary.Files, cachedFile{BuildID: item.BuildID, LastUsed: item.LastUsed})
		}
		summary.Files[position[item.BuildID]].Size += item.Size
		summary.Size += item.Size
	}
	return summary
}

func (s cacheSummary) JSON(r *view.Records) { r.Add(s) }

func (s cacheSummary) Text(p *view.Page) {
	mebibytes := func(size uint64) string { return fmt.Sprintf("%.1f MiB", float64(size)/(1<<20)) }
	p.Linef("%s holds %s of at most %s", s.Dir, mebibytes(s.Size), mebibytes(s.Limit))
	if s.Error != nil {
		p.Linef("It is not in use: %s", s.Error.Message)
	}
	var rows [][]view.Cell
	for _, file := range s.Files {
		rows = append(rows, view.Cells(file.BuildID, mebibytes(file.Size), file.LastUsed.Format(time.DateTime)))
	}
	if len(rows) > 0 {
		p.Table([]string{"BUILD ID", "SIZE", "LAST USED"}, rows)
	}
}
