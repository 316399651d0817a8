// Workflowd runs workflows of Go jobs and commands, and keeps their results in
// SQLite or PostgreSQL. Run "workflowd help" for its commands.
package main

import "github.com/workflowd/workflowd/daemon"

func main() { daemon.Main() }
