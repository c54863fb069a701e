// The sandbox's variables name the default locale.
// env: LC_ALL=sv_SE.UTF-8
import { see } from "parity";

see("number", () => (-1234.5).toLocaleString());
see("order", () => ["ö", "z", "a", "å"].sort((a, b) => a.localeCompare(b)));
for (const service of ["NumberFormat", "Collator", "PluralRules", "ListFormat"]) see(service, () => new Intl[service]().resolvedOptions());
