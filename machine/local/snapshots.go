//go:build linux

package local

import (
	"net/http"

	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
	"github.com/hutch-sandbox/hutch/internal/agent/snapshot"
)

func (k *keeper) serveSnapshots(table rpc.Table) { snapshot.Serve(table, k.ownFiles) }

// ownFiles gives the files that end with the machine.
func (k *keeper) ownFiles() (snapshot.Files, error) {
	files := snapshot.Files{As: k.view.As}
	if k.Spec.Policy.Files.Home != "" {
		return files, rpc.Refuse(http.StatusNotImplemented, "a machine whose home is kept on the host has no snapshots; leave out files.home")
	}
	if shared := k.view.Shared; shared != nil {
		files.Room = shared.Room
		err := files.Open(snapshot.Tree{Name: snapshot.Home, Metered: true}, shared.Scratch+"/home")
		if err == nil {
			err = files.Open(snapshot.Tree{Name: snapshot.Temp, Metered: true}, shared.Scratch+"/tmp")
		}
		return files, err
	}
	own := k.view.Own
	if own.Upper != nil {
		files.Trees = append(files.Trees, snapshot.Tree{Name: snapshot.Image, Dir: k.view.Root, Upper: own.Upper, Metered: true})
		files.Room = own.Room
	}
	if own.Home != nil {
		files.Trees = append(files.Trees, snapshot.Tree{Name: snapshot.Home, Dir: own.Home})
	}
	files.Trees = append(files.Trees, snapshot.Tree{Name: snapshot.Temp, Dir: own.Temp})
	return files, nil
}
