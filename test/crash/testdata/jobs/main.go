//go:build !workflowd_plugin

package main

import "github.com/workflowd/workflowd/daemon"

func main() { daemon.Main(Register) }
