package settings

import "time"

// Writing and fetching shuffle blocks.
var (
	ShuffleCompress = BoolKey("wick.shuffle.compress", "true",
		"Whether shuffle blocks are compressed where it pays: by a quarter, or to a fifth if they stay on one machine.")
	ShuffleMaxInFlight = SizeKey("wick.reducer.maxSizeInFlight", "48m", mib, 1,
		"The most that one reduce task fetches ahead of its reading.")
	Adaptive = BoolKey("wick.adaptive.enabled", "true",
		"Whether joins and partition counts adapt to the true sizes of the data.")
	HideKeys = BoolKey("wick.diagnosis.hideKeys", "false",
		"Whether the hot key of a skewed shuffle is kept out of events and findings, since it is part of the data.")
	ShuffleMaxRetries = IntKey("wick.shuffle.io.maxRetries", "3", 0, "Retries of a fetch after a network error.")
	ShuffleRetryWait  = DurationKey("wick.shuffle.io.retryWait", "5s", time.Second, 0, "The pause between those retries.")
)
