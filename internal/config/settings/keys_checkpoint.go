package settings

// CheckpointDir is where reliable checkpoints go.
var CheckpointDir = LocationKey("wick.checkpoint.dir",
	"A folder or s3:// prefix that every node can reach, for Checkpoint. An application removes its own files there.")
