//go:build !unix

package shellgate

import "os"

// No daemon runs here, but an editor that reaches one over TCP must still build.
func isOurs(os.FileInfo) bool { return false }
