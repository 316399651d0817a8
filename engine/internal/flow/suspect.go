package flow

// suspectAfter crashes under a job, it may be their cause. One is no evidence: any
// loss of power or kill -9 would do.
const suspectAfter = 2

// IsSuspect reports whether a job that this node has yet to settle may be what takes processes down.
func (f *Flow) IsSuspect(v *Job) bool {
	return v.task != nil && v.task.Crashes >= suspectAfter && f.unsettledJob(v.task.RunID, v.task.Job) == v
}
