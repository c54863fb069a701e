package embedded

// HeapFull is what a guest prints as it exits, if it runs out of memory before it has a request to answer.
// js/failure.cjs prints the same on the other runtimes.
const HeapFull = "hutch: the runtime ran out of memory while it read its request"
