package browser

import (
	"bytes"
	"encoding/json"
	"image/png"
	"net/http"
	"slices"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/script"
)

const prelude = `
	const ref = async (name) => (await browser.getScreenTree()).nodes.find((n) => n.name === name).ref;
	const code = (promise) => promise.then(() => "ok", (e) => e.code);
	await browser.act({kind: "navigate", url: context});`

func TestScripts(t *testing.T) {
	home, stranger, runner := newSite(t), newSite(t), newRunner(t)
	home.mux.HandleFunc("POST /order", func(w http.ResponseWriter, r *http.Request) { html(w, "<h1>Thanks, "+r.FormValue("name")+"</h1>") })
	b := newBrowser(t, home.URL)
	run := func(t *testing.T, mode script.CodeMode, url, source, want string) {
		t.Helper()
		mode.Tools = b.Tools()
		got, _, err := script.Eval[json.RawMessage](t.Context(), runner, script.Script{Source: prelude + source, Context: url, CodeMode: &mode})
		if err != nil || string(got) != want {
			t.Fatalf("got %s, %v; want %s", got, err, want)
		}
	}

	t.Run("a form is filled in and sent", func(t *testing.T) {
		run(t, script.CodeMode{}, home.page(form), `
			await browser.act({kind: "type", ref: await ref("Name"), text: "Zoë"});
			await browser.act({kind: "click", ref: await ref("Gift")});
			await browser.act({kind: "select", ref: await ref("Size"), value: "Large"});
			await browser.act({kind: "click", ref: await ref("Send")});
			await browser.wait();
			const refusal = await code(browser.act({kind: "navigate", url: "`+stranger.URL+`"}));
			return [(await browser.getScreenTree()).nodes[0].name, refusal]`, `["Thanks, Zoë","origin_refused"]`)
		if !home.got("POST /order gift=on&name=Zo%C3%AB&pin=1234&size=l") || stranger.connections() > 0 {
			t.Errorf("requests: %q", home.requests)
		}
	})

	t.Run("screenshots and navigations are capped", func(t *testing.T) {
		var heights []int
		keep := func(image script.Image) {
			if config, err := png.DecodeConfig(bytes.NewReader(image.Data)); err == nil && config.Width == viewWidth {
				heights = append(heights, config.Height)
			}
		}
		run(t, script.CodeMode{Image: keep}, home.page(`<body style="margin: 0; height: 1000px">`), `
			const {height} = await browser.screenshot({fullPage: true});
			let shots = 1, visits = 1;
			while (await code(browser.screenshot()) === "ok") shots++;
			while (await code(browser.act({kind: "navigate", url: context + "#" + visits})) === "ok") visits++;
			return [height, shots, visits, await code(browser.act({kind: "scroll"}))]`, `[1000,4,10,"ok"]`)
		if !slices.Equal(heights, []int{1000, 800, 800, 800}) {
			t.Errorf("the pictures' heights are %v", heights)
		}
	})

	eager := home.page(`<form id=f action=/w-form><input name=q aria-label=Query><button>Send</button></form>
		<a href=/next onclick="event.preventDefault(); f.submit()">Next</a>
		<form id=p method=post action=/w-auto target=sink></form><iframe name=sink></iframe><script>
		const ended = x => new Promise(done => x.onerror = x.onmessage = done);
		navigator.sendBeacon("/w-beacon");
		p.submit();
		Promise.allSettled([
			fetch("/w-fetch", {method: "PUT"}), ended(new WebSocket("/w-socket")),
			ended(new Worker("/js?source=" + encodeURIComponent("fetch('/w-worker', {method: 'POST'}).finally(() => postMessage(0))"))),
		]).then(() => document.body.append("All tried"))</script>`)
	writes := []string{"POST /w-beacon", "POST /w-auto", "PUT /w-fetch", "GET /w-socket", "POST /w-worker", "GET /w-form"}
	const attempts = `
		await browser.wait({text: "All tried"});
		return [
			await code(browser.act({kind: "type", ref: await ref("Query"), text: "x"})),
			await code(browser.act({kind: "press", key: "y"})),
			await code(browser.act({kind: "click", ref: await ref("Next")})),
			(await browser.currentTarget()).url.split("/").pop(),
		]`

	t.Run("under read, nothing is typed or sent", func(t *testing.T) {
		read := script.CodeMode{Ceiling: script.Read}
		run(t, read, eager, `return await code(browser.act({kind: "click", ref: await ref("Send")}))`, `"effect_denied"`)
		run(t, read, eager, attempts, `["effect_denied","effect_denied","ok","next"]`)
		if i := slices.IndexFunc(writes, home.got); i >= 0 {
			t.Errorf("the server got %s", writes[i])
		}
	})

	t.Run("under write, the same page sends it all", func(t *testing.T) {
		run(t, script.CodeMode{Ceiling: script.Write}, eager, attempts, `["ok","ok","ok","w-form?q=xy"]`)
		for _, request := range writes {
			testenv.Eventually(t, request, func() bool { return home.got(request) })
		}
	})
}
