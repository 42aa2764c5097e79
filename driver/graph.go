package driver

// GraphDevice is a Device that runs a list of steps in less time than a stream takes to queue them.
// On any other, Kiln replays a graph by queueing its steps.
type GraphDevice interface {
	// NewGraph prepares steps that run in order. It must not keep them. If
	// the error is errors.ErrUnsupported, Kiln queues these steps itself.
	NewGraph(steps []*Step) (Graph, error)
}

// Graph is a list of steps that is ready to run. Kiln calls its methods from one goroutine at a time.
type Graph interface {
	// Launch queues all the steps.
	Launch(on Stream) error
	// Update takes new addresses and arguments for a step, in the launches that
	// are not yet queued. If it fails, Kiln makes a new Graph.
	Update(index int, step *Step) error
	// Close is called once no launch is queued.
	Close() error
}

// Step is a launch, or else other work.
type Step struct {
	Function Function
	Call     Call
	// Work is nil for a launch. It queues copies and fills, or gives the stream's handle to another library.
	Work func(on Stream) error
	// Moves says that the work has been given new addresses before, and so may be again.
	Moves bool
	// After lists earlier launches. If it is not nil, the step need follow only those, and not the step before it.
	// To run the steps in order is always right.
	After []int
}

// Queue queues the step by itself.
func (s *Step) Queue(on Stream) error {
	if s.Work != nil {
		return s.Work(on)
	}
	return on.Launch(s.Function, &s.Call)
}
