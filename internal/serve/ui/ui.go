// Package ui holds the web pages: plain ES modules and CSS, served as they are written.
//
// In static/assets, app.js draws the page that the address names. A page is a
// function of the address and of what it reads through data.js, which reads again
// whenever live.js hears of a change. dom.js alone turns text into elements, and
// has no way to parse markup.
package ui

import (
	"embed"
	"io/fs"
)

//go:embed static
var static embed.FS

// Files returns index.html, login.html and assets/.
func Files() fs.FS {
	files, _ := fs.Sub(static, "static") // It fails only for a malformed name.
	return files
}
