package remote

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"

	"pipemr/internal/cleanup"
	"pipemr/internal/scratch"
	"pipemr/internal/tree"
)

// getScript archives a folder's contents, or a file under its own name. A link
// is followed only if it is the source itself.
const getScript = `case $1 in "~" | "~"/*) set -- "$HOME${1#"~"}" "$2";; /*) ;; *) set -- "./$1" "$2";; esac; export COPYFILE_DISABLE=1; ` +
	`if [ -d "$1" ]; then cd "$1" && exec tar -cf - .; elif [ -f "$1" ]; then cd "$(dirname "$1")" && exec tar -chf - "./$2"; ` +
	`else echo "$1: no such file or folder" >&2; exit 1; fi`

// Get copies files and folders from the host into the local folder target, whose
// parent must exist. Nothing appears until all has arrived, and whatever the host
// sends, nothing is written outside target.
func (c *Client) Get(ctx context.Context, sources []string, target string) error {
	staging, err := scratch.CreateFolder(target)
	if err != nil {
		return err
	}
	defer staging.Discard()
	for i, source := range sources {
		name := path.Base(source)
		landing := filepath.Join(staging.Private.Path, fmt.Sprint("source-", i))
		var isFolder bool
		err := c.Run(ctx, Command{Line: Sh(getScript, source, name), SelfEnding: true, Stdout: func(r io.Reader) (err error) {
			isFolder, err = tree.Extract(r, landing)
			return err
		}})
		if err != nil {
			return err
		}
		place := filepath.Join(staging.Path, name)
		if !isFolder {
			landing = filepath.Join(landing, name)
		} else if name == "~" || name == "." || name == ".." || name == "/" {
			place = staging.Path
		}
		if _, err := os.Lstat(place); err == nil && place != staging.Path {
			return fmt.Errorf("two sources are named %s", name)
		}
		if err := tree.Merge(landing, place); err != nil {
			return err
		}
	}
	defer cleanup.Hold()() // a signal would be emptying what we move
	return tree.Merge(staging.Path, target)
}
