export interface Measurement {
  status: number;
  latencyMs: number;
}

/** Makes a check from a function that names the problem, if there is one. */
export function defineCheck(problem: (m: Measurement) => string | undefined) {
  return (m: Measurement) => {
    const reason = problem(m);
    return { healthy: reason === undefined, reason: reason ?? "all is well" };
  };
}
