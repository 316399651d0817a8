package job

func (c *checker) checkJob(j *Job) {
	c.checkName(j.Name, "", j.Name)
	kinds := 0
	for _, has := range []bool{j.Func != nil, j.Uses != "", j.Run != nil, j.Workflow != "", j.Signal != ""} {
		if has {
			kinds++
		}
	}
	c.refuse(kinds == 0, j.Name, "", "it has nothing to do: give it one of uses, run, workflow and signal")
	c.refuse(kinds > 1, j.Name, "", "it can have only one of uses, run, workflow and signal")
	for _, named := range [][2]string{{"uses", j.Uses}, {"workflow", j.Workflow}, {"signal", j.Signal}, {"pool", j.Pool}} {
		if named[1] != "" {
			c.checkName(j.Name, named[0], named[1])
		}
	}
	switch j.When {
	case "", AllSucceeded, AllDone, Always:
	case NoneFailed, AnySucceeded, AnyFailed:
		c.refuse(len(j.Needs) == 0 && j.ForEach == "", j.Name, "when", "it has no needs, so its when rule could never hold")
	default:
		c.refuse(true, j.Name, "when",
			"when is %q, not one of all_succeeded, none_failed, any_succeeded, any_failed, all_done and always", j.When)
	}
	c.checkValues(j.Name, "with", j.With)
	c.checkOptions(j)
	if j.Run != nil {
		c.checkCommand(j.Name, j.Run)
	}
}

func (c *checker) checkOptions(j *Job) {
	c.refuse(j.MaxParallel < 0, j.Name, "max_parallel", "max_parallel cannot be negative")
	c.refuse(j.MaxParallel > 0 && j.ForEach == "", j.Name, "max_parallel", "max_parallel needs for_each")
	c.refuse(j.Signal != "" && j.ForEach != "", j.Name, "for_each", "a signal job cannot have for_each")
	c.refuse(j.Retry.Attempts < 0 || j.Retry.Attempts > maxCount, j.Name, "retry", "retry attempts must be from 1 to a billion")
	c.refuse(j.Retry.Backoff < 0 || j.Retry.MaxBackoff < 0, j.Name, "retry", "a retry backoff cannot be negative")
	c.refuse(j.Timeout < 0, j.Name, "timeout", "timeout cannot be negative")
	c.refuse(j.Estimate < 0, j.Name, "estimate", "estimate cannot be negative")
	c.refuse(j.Memory < 0, j.Name, "memory", "memory cannot be negative")
	c.checkPriority(j.Name, j.Priority)
	if !j.NeedsWorker() {
		c.refuse(j.Pool != "", j.Name, "pool", "it only waits, so it cannot hold a slot of a pool")
		c.refuse(j.Memory != 0, j.Name, "memory", "it only waits, so it cannot declare memory")
		c.refuse(j.Exclusive, j.Name, "exclusive", "it only waits, so it cannot be exclusive")
	}
}
