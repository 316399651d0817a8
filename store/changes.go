package store

import "slices"

// SmallOutput is the size up to which an output travels with its [Result], in
// [Changes] and when runs are loaded. A larger one is read when it is needed.
const SmallOutput = 512

// Changes is the rows that some transactions wrote, oldest first, as far as a
// node needs them to keep its picture of the unfinished runs.
type Changes struct {
	Runs      []*Run      `json:",omitempty"`
	Results   []*Result   `json:",omitempty"`
	Tasks     []*Task     `json:",omitempty"`
	Schedules []*Schedule `json:",omitempty"`
	// Reopened lists the runs that lost results to a retry.
	Reopened   []int64     `json:",omitempty"`
	PoolStarts []PoolStart `json:",omitempty"`
	// Queued is the change in each tenant's number of queued runs.
	Queued map[string]int `json:",omitempty"`
	// Calls lists the workflows about whose runs another node was left calls to make.
	Calls []string `json:",omitempty"`
	// Unfollowed is true if a run was left for a daemon to start its followers.
	Unfollowed bool `json:",omitempty"`
	// NodesChanged is true if a node joined, left or changed its workflows.
	NodesChanged bool `json:",omitempty"`
	// SchedulesDropped is true if a schedule has gone, or has come back.
	SchedulesDropped bool `json:",omitempty"`
}

func (c *Changes) append(later *Changes) {
	c.Runs = append(c.Runs, later.Runs...)
	c.Results = append(c.Results, later.Results...)
	c.Tasks = append(c.Tasks, later.Tasks...)
	c.Schedules = append(c.Schedules, later.Schedules...)
	c.Reopened = append(c.Reopened, later.Reopened...)
	c.PoolStarts = append(c.PoolStarts, later.PoolStarts...)
	for tenant, change := range later.Queued {
		c.countQueued(tenant, change)
	}
	c.Calls = append(c.Calls, later.Calls...)
	c.Unfollowed = c.Unfollowed || later.Unfollowed
	c.NodesChanged = c.NodesChanged || later.NodesChanged
	c.SchedulesDropped = c.SchedulesDropped || later.SchedulesDropped
}

func (c *Changes) countQueued(tenant string, change int) {
	if c.Queued == nil {
		c.Queued = map[string]int{}
	}
	c.Queued[tenant] += change
}

// CountQueued tells other nodes of a change in a tenant's number of queued runs.
func (tx *Tx) CountQueued(tenant string, change int) {
	if tx.journals() {
		tx.outgoing.countQueued(tenant, change)
	}
}

// AnnounceCalls tells other nodes that they may have calls to make about a workflow's runs.
func (tx *Tx) AnnounceCalls(workflow string) {
	if !slices.Contains(tx.outgoing.Calls, workflow) {
		tx.outgoing.Calls = append(tx.outgoing.Calls, workflow)
	}
}
