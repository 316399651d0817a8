//go:build linux

package chaos

import "github.com/workflowd/workflowd/test/chaos/model"

// bursts has jobs so quick that they are claimed ahead of the workers. Every promise holds for them too.
func bursts() feature {
	burst := &model.Workflow{Name: "burst", Jobs: jobs{
		"list": goJob(model.Habits{List: 200}),
		"each": {Uses: model.Brisk, With: model.Habits{Fail: 1}, Needs: []string{"list"}, ForEach: "list", Retry: tries(2)},
	}}
	return feature{own: []*model.Workflow{burst}, act: func(u *user) {
		u.order(burst)
		u.nap(4000)
	}}
}
