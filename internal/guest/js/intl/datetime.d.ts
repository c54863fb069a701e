// Package builtin/datetime. An error whose code is LACKING names something that its tables don't have.

/** request in Go. */
interface DateRequest {
  locale: string;
  calendar: string;
  fields: string;
  dateStyle?: string;
  timeStyle?: string;
  cycle?: string;
  tagCycle?: string;
  clock?: number;
  zone?: string;
}

/** compiled in Go. */
interface CompiledDate {
  formatter: object;
  zone?: string;
  cycle?: string;
  fields: string;
  types: string;
}

/** phrases in Go. */
interface RelativePhrases {
  counted: string[];
  named: string[];
  singularBelowTwo: boolean;
}

interface Builtins {
  datetime: {
    compile(request: DateRequest): CompiledDate;
    format(formatter: object, time: number): string;
    /** Gives the values of the parts, with NUL between them. */
    parts(formatter: object, time: number): string;
    localPeriod(time: number): { start: number; end: number; offset: number };
    localName(locale: string, time: number): string;
    relative(locale: string, unit: string, style: string): RelativePhrases;
  };
}
