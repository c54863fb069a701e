/** The options of util.inspect, with none missing. A limit may be Infinity. */
interface InspectSettings {
  showHidden: boolean;
  depth: number;
  colors: boolean;
  customInspect: boolean;
  showProxy: boolean;
  maxArrayLength: number;
  maxStringLength: number;
  breakLength: number;
  compact: number | boolean;
  sorted: boolean | ((a: string, b: string) => number);
  getters: boolean | "get" | "set";
  numericSeparator: boolean;
  /** Colours text, by a name in inspect.styles. */
  stylize(text: string, style: string): string;
}

interface Natives {
  /** Tells of a proxy, or how a promise stands. */
  peek(value: unknown): "proxy" | { pending: boolean; rejected: boolean; result: unknown } | undefined;
}

/** How an object looks, apart from its properties. */
interface Outline {
  /** What comes before the bracket, such as "Map(2)". */
  label: string;
  /** The label says it all, as a date's does, so without properties there are no brackets. */
  standsAlone?: boolean;
  /** It has square brackets, and its entries may be set in columns. */
  isList?: boolean;
  /** Shows what it holds. It is absent if that is nothing. */
  contents?: () => string[];
  /** The properties to show, and the object that has them, if these are not the usual. */
  keys?: (string | symbol)[];
  holder?: object;
}
