package ui_test

import (
	"bytes"
	"encoding/base64"
	"os"
	"testing"
	"testing/fstest"

	"github.com/workflowd/workflowd/engine"
	"github.com/workflowd/workflowd/files"
	"github.com/workflowd/workflowd/internal/revision"
	"github.com/workflowd/workflowd/internal/serve/auth"
)

func folderWith(t *testing.T, name, content string) string {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, fstest.MapFS{name: {Data: []byte(content)}}))
	return dir
}

func TestDeployAndRollBackShowTheirChangesFirst(t *testing.T) {
	r := newRig(t)
	_, err := files.Deploy(t.Context(), r.Scheduler, folderWith(t, "a.yaml", "jobs: {x: {uses: noop}}"), files.DeployOptions{Label: "<b>v1</b>"})
	must(t, err)
	var archive bytes.Buffer
	_, err = revision.Pack(t.Context(), &archive, folderWith(t, "b.yaml", "jobs: {x: {uses: noop}}"))
	must(t, err)
	r.OnReload(func() engine.Reloaded { return engine.Reloaded{Problems: []string{"c.yaml:3: broken"}} })

	p := r.signIn(r.token(auth.Grant{Name: "release", Role: auth.Deployer}), "/workflows")
	p.click("a.button", "Revisions")
	p.see("tbody tr", "<b>v1</b>", "Current")
	p.press("Deploy")
	p.await(`(() => {
		const chosen = new DataTransfer();
		chosen.items.add(new File([Uint8Array.from(atob(%s), c => c.charCodeAt(0))], 'b.zip'));
		return document.querySelector('[name=archive]').files = chosen.files;
	})()`, base64.StdEncoding.EncodeToString(archive.Bytes()))
	// A preview that arrives after an edit is not of what the form has.
	p.eval(`one('dialog form').requestSubmit(), one('[name=recursive]').click()`)
	p.count("dialog [aria-busy]", 0)
	equal(t, "the button after an edit", p.eval(`one('dialog .primary').innerText`), "Show the changes")
	p.fill("[name=label]", "v2")
	p.click("dialog button", "Show the changes")
	p.see("dialog .changes", "Removed workflow a", "Added workflow b", "Added file b.yaml")
	equal(t, "whether the preview deployed it", r.Workflow("b") != nil, false)
	p.confirm("Deploy")
	p.see("tbody tr", "v2", "Current")

	p.press("Roll back")
	p.see("dialog .changes", "Added workflow a", "Removed workflow b")
	p.confirm("Roll back")
	p.see("tbody tr", "<b>v1</b>", "Current")
	equal(t, "the run's revision", r.run("a").Revision, "<b>v1</b>")

	p.press("Reload")
	p.click("dialog button", "Reload")
	p.see("dialog .changes", "nothing changed", "c.yaml:3: broken")
}
