package server

import (
	"context"
	"errors"
	"net/http"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hutch-sandbox/hutch/internal/agent/guestfs"
	"github.com/hutch-sandbox/hutch/remote/client"
)

// ByGuestPath is the part of an input that names a file as a machine's commands would.
type ByGuestPath struct {
	ByID
	Path string `query:"path" required:"true" maxLength:"4096" doc:"Relative to the machine's directory, or absolute."`
}

// Resolve implements huma.Resolver. The path goes on as JSON, which would make another file's of one that is not UTF-8.
func (in *ByGuestPath) Resolve(huma.Context) []error {
	if utf8.ValidString(in.Path) {
		return nil
	}
	return []error{&huma.ErrorDetail{Location: "query.path", Message: "it is not UTF-8; use a command in the machine for this file"}}
}

func (s *Server) deleteFile(ctx context.Context, in *struct {
	ByGuestPath
	Recursive bool `query:"recursive" doc:"Also delete all that a directory holds."`
},
) (*struct{}, error) {
	return nil, s.changeFiles(ctx, in.ID, func(agent *client.Client) error {
		_, err := guestfs.Remove.Call(ctx, agent, guestfs.RemoveRequest{Path: in.Path, Recursive: in.Recursive})
		return err
	})
}

func (s *Server) makeDirectory(ctx context.Context, in *ByGuestPath) (*struct{}, error) {
	return nil, s.changeFiles(ctx, in.ID, func(agent *client.Client) error {
		_, err := guestfs.MakeDir.Call(ctx, agent, guestfs.Path{Path: in.Path})
		if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Status == http.StatusConflict {
			there, failure := guestfs.Stat.Call(ctx, agent, guestfs.Path{Path: in.Path})
			if failure == nil && there.Mode.IsDir() {
				return nil
			}
		}
		return err
	})
}
