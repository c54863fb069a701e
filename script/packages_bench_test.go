package script_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
)

const scraper = `import * as cheerio from "cheerio";
import { z } from "zod";
const $ = cheerio.load("<ul><li>1</li><li>2</li></ul>");
export default z.object({ items: z.array(z.string()) }).parse({ items: $("li").map((_, item) => $(item).text()).get() }).items.length - 1;`

// withScraper gives a folder that has the scraper and its packages, and the function that runs it there on node alone.
func withScraper(b *testing.B, programs ...string) (dir string, node func() error) {
	packages := testenv.Packages(b)
	testenv.MinimalEnvironment(b, append(programs, "node")...)
	dir = tree(b, map[string]string{"scraper.mjs": scraper})
	testenv.Check(b, os.Symlink(filepath.Join(packages, "node_modules"), filepath.Join(dir, "node_modules")))
	return dir, testenv.Command(b, dir, "node", "scraper.mjs")
}

func BenchmarkPackagesCommand(b *testing.B) {
	packages := testenv.Packages(b)
	dir, node := withScraper(b, "hutch")
	b.Setenv("HUTCH_CACHE", filepath.Join(b.TempDir(), "cache"))
	testenv.Compare(b, pause, testenv.Command(b, dir, testenv.Binary(b, "hutch"), "script", "--packages", packages, "scraper.mjs"), node)
}

func BenchmarkPackagesCompiled(b *testing.B) {
	packages := testenv.Packages(b)
	_, node := withScraper(b)
	compiled := compile(b, newRunner(b, policy.Default()), script.Script{Source: scraper, Packages: packages})
	testenv.Compare(b, pause, library(b, 4, script.Script{Compiled: compiled}), node)
}

// BenchmarkBytes times one call on 10 MiB of JSON, inside the script.
func BenchmarkBytes(b *testing.B) {
	const source = `const { createHash } = require("node:crypto"), { gzipSync } = require("node:zlib");
		const rows = Array.from({ length: 20000 }, (_, id) => ({ id, name: "user" + (id * 7919) % 10007, score: Math.sin(id) }));
		const data = Buffer.alloc(10 << 20, JSON.stringify(rows));
		const start = performance.now();
		CALL;
		return performance.now() - start`
	for name, call := range map[string]string{
		"subtle.digest": `await crypto.subtle.digest("SHA-256", data)`,
		"createHash":    `createHash("sha256").update(data).digest()`,
		"gzipSync":      `gzipSync(data)`,
	} {
		b.Run(name, func(b *testing.B) {
			testenv.MinimalEnvironment(b, "node")
			runner := newRunner(b, policy.Default())
			on := func(runtime script.Runtime) testenv.Turn {
				return func() (time.Duration, error) {
					ms, _, err := script.Eval[float64](b.Context(), runner, script.Script{Source: strings.Replace(source, "CALL", call, 1), Runtime: runtime})
					if err == nil && ms <= 0 {
						err = errors.New("the call took no time")
					}
					return time.Duration(ms * float64(time.Millisecond)), err
				}
			}
			testenv.CompareRates(b, pause, 10, "MiB", on(script.Embedded), on(script.Node))
		})
	}
}
