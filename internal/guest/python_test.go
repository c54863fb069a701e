//go:build unix

package guest_test

import (
	"errors"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/guest"
)

func TestPythonTellsOfDroppedWork(t *testing.T) {
	const two = "async def main():\n  held = [asyncio.create_task(asyncio.sleep(60)) for _ in 'ab']\n  await asyncio.to_thread(int)\n"
	each(t, []guest.Runtime{guest.Python}, func(t *testing.T, rt guest.Runtime) {
		for source, want := range map[string]string{
			two + "  return 1":                      "2 tasks",
			two + "  return 1\nasyncio.run(main())": "2 tasks",
			two + "  held[0].cancel()\n  threading.Timer(60, int).start()\n  return 1":                                        "1 task and 1 thread",
			"async def main(): return 1\nasync def f(): await asyncio.gather(main(), asyncio.sleep(0.001))\nasyncio.run(f())": "",
		} {
			got := boot(t, rt, testMemory, guest.Config{}).run(t, guest.Request{Source: "import asyncio, threading\n" + source})
			if got.Err != nil || string(got.Result.Value) != "1" || got.Result.Dropped != want {
				t.Errorf("%s\ngave %s, %v and dropped %q, want %q", source, got.Result.Value, got.Err, got.Result.Dropped, want)
			}
		}
	})
}

func TestPythonKeepsAnExceptionsCodeAndStatus(t *testing.T) {
	each(t, []guest.Runtime{guest.Python}, func(t *testing.T, rt guest.Runtime) {
		for body, want := range map[string]struct {
			code   string
			status int
		}{
			"code, status = 'busy', http.HTTPStatus(429)":            {"busy", 429},
			"code, status, status_code = 7, 'failed', 503":           {"7", 503},
			"code, status = property(lambda self: 1 / 0), 10 ** 100": {},
		} {
			got := boot(t, rt, testMemory, guest.Config{}).run(t, guest.Request{Source: "import http\nclass E(Exception): " + body + "\nraise E"})
			if e, ok := errors.AsType[*guest.Error](got.Err); !ok || e.Name != "E" || e.Failure.Code != want.code || e.Status != want.status {
				t.Errorf("%s: got %#v, want %v", body, got.Err, want)
			}
		}
	})
}
