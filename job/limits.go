package job

// The limits past which input is refused.
const (
	// MaxJobs bounds the jobs of one run, items included.
	MaxJobs = 200_000
	// MaxNameLength bounds a name or a run's key, in characters.
	MaxNameLength = 200
	// MaxParamsSize bounds a run's params, in bytes of JSON.
	MaxParamsSize = 1 << 20
	// MaxOutputSize bounds the output of one job or item, in bytes of JSON.
	MaxOutputSize = 1 << 20
	// MaxCollectedSize bounds the array that a for_each job collects.
	MaxCollectedSize = 256 << 20
	// MaxDepth bounds how deep child runs nest.
	MaxDepth = 32
)

// maxNesting bounds the arrays and objects around any part of a param. It is far
// below the limit of encoding/json, so that whatever embeds a param still encodes.
const maxNesting = 1000
