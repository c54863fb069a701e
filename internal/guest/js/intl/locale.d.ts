// The types of Go's package locale.

/** A number format, plural rules or a collator, which Go holds. */
type LocaleHandle = { readonly localeHandle: unique symbol };

/** digitOptions in Go, as far as NumberFormat and PluralRules share it. */
interface DigitOptions {
  minimumIntegerDigits?: number;
  minimumFractionDigits?: number;
  maximumFractionDigits?: number;
  minimumSignificantDigits?: number;
  maximumSignificantDigits?: number;
}

interface Builtins {
  /** A constructor takes the resolved options, and the name of the locale's data. */
  locale: {
    currencyDigits(currency: string): number;
    numberFormat(options: object): LocaleHandle;
    /** Formats the decimal text, or the number if that is empty. */
    formatNumber(format: LocaleHandle, number: number, exact: string): string;
    numberParts(format: LocaleHandle, number: number, exact: string): { type: string; value: string }[];
    /** Takes a language, or pt-PT. */
    hasPlurals(language: string): boolean;
    pluralRules(options: object): LocaleHandle;
    selectPlural(rules: LocaleHandle, number: number): string;
    pluralForms(rules: LocaleHandle): string[];
    formatList(options: object, items: string[]): string;
    listParts(options: object, items: string[]): { type: string; value: string }[];
    /** Gives 32-bit offsets. */
    graphemeEnds(text: string): Uint8Array;
    collator(options: object): LocaleHandle;
    compare(collator: LocaleHandle, a: string, b: string): number;
    /** Gives "" for a text that only compare can handle. */
    sortKey(collator: LocaleHandle, text: string): string;
  };
}
