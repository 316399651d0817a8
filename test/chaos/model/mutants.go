package model

// Mutant names a way in which the system is made to misbehave.
type Mutant string

// MutantVariable is the environment variable that tells chaosd and its command job the mutant.
const MutantVariable = "CHAOS_MUTANT"

// The mutants in which chaosd or its command job has a part.
const (
	KeyChanges      Mutant = "the key changes with the attempt"
	StartsEarly     Mutant = "jobs start before the commit"
	NotFenced       Mutant = "a stale attempt is not fenced"
	PoolsOfItsOwn   Mutant = "each node has pools of its own"
	CommandsOutlive Mutant = "commands outlive the daemon"
)

// What those mutants know of the workflows.
const (
	// Pool is the one pool, which has PoolSlots.
	Pool      = "narrow"
	PoolSlots = 3
	// In the workflow Long, SecondStep needs only FirstStep, and has the same habits.
	Long       = "long"
	FirstStep  = "step0"
	SecondStep = "step1"
)
