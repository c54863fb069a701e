package browser

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"
)

const form = `<title>Order</title><h1>Order a <em>hutch</em></h1><p>Made of <b>oak</b>, by hand.<p>Ships flat.
<form method=post action=/order>
<label>Name <input name=name value=old required></label>
<label><input type=checkbox name=gift> Gift</label>
<select name=size aria-label=Size><option value=s>Small<option value=l>Large</select>
<input type=password name=pin aria-label=PIN value=1234>
<button>Send</button> <button disabled>Later</button></form>
<table><tr><th>Part<th>Price<tr><td>Door<td>5</table>
<ul><li><a href=/help>Help</a></ul><p hidden>Unseen`

func TestPages(t *testing.T) {
	home := newSite(t)
	selfSigned := httptest.NewUnstartedServer(home.mux)
	selfSigned.Config.ErrorLog = log.New(io.Discard, "", 0)
	selfSigned.StartTLS()
	t.Cleanup(selfSigned.Close)
	b := newBrowser(t, home.URL, named(home.URL), selfSigned.URL)
	run := func(name string, test func(d driver)) { t.Run(name, func(t *testing.T) { test(driver{t, b}) }) }

	run("the tree is compact", func(d driver) {
		d.open(home.page(form))
		page := d.call("getScreenTree", nil)
		want := `heading "Order a hutch" level=1
text "Made of oak, by hand."
text "Ships flat."
form
  text "Name"
  textbox "Name" value="old" required
  checkbox "Gift"
  combobox "Size" value="Small"
    option "Small" selected
    option "Large"
  textbox "PIN" value="••••"
  button "Send"
  button "Later" disabled
table
  row
    columnheader "Part"
    columnheader "Price"
  row
    cell "Door"
    cell "5"
list
  listitem
    link "Help"`
		if got := regexp.MustCompile(` \[e\d+\]`).ReplaceAllString(page.Tree, ""); got != want {
			d.Errorf("got\n%s\nwant\n%s", got, want)
		}
		if link := page.Nodes[len(page.Nodes)-1]; page.Title != "Order" || link.URL != home.URL+"/help" {
			d.Errorf("title %q, link %+v", page.Title, link)
		}
		if part := d.call("getScreenTree", params{"ref": d.ref("Size")}); len(part.Nodes) != 3 {
			d.Errorf("the part is\n%s", part.Tree)
		}
		d.refused("act", d.click("Later"), codeElement, "disabled")
		d.refused("act", params{"kind": "type", "ref": d.ref("Gift"), "text": "x"}, codeElement, "not a text field")
		d.refused("act", params{"kind": "select", "ref": d.ref("Size"), "value": "Huge"}, codeElement, `["Small","Large"]`)
	})

	run("refs last as long as their elements", func(d driver) {
		url := home.page(`<button onclick="this.before(document.createElement('input')); gone.remove()">Add</button><button id=gone>Gone</button>`)
		d.open(url)
		add, gone := d.click("Add"), d.click("Gone")
		d.call("act", add)
		if again := d.ref("Add"); again != add["ref"] {
			d.Errorf("%s became %s", add["ref"], again)
		}
		d.refused("act", gone, codeStale, "getScreenTree")
		d.open(named(url))
		d.ref("Add")
		d.refused("act", add, codeStale, "getScreenTree")
		d.refused("getScreenTree", params{"ref": "e0"}, codeStale, "getScreenTree")
	})

	run("a long page comes in parts", func(d driver) {
		d.open(home.page(strings.Repeat("<p>"+strings.Repeat("word ", 40), 200) + "<p>" + strings.Repeat("é", 9000) + "<h2>End</h2>"))
		lines, page := 0, screen{}
		for more := true; more; more = page.NextOffset > 0 {
			if page = d.call("getScreenTree", params{"offset": page.NextOffset}); len(page.Tree) > maxOutline+1024 {
				d.Errorf("a part has %d bytes", len(page.Tree))
			}
			lines += strings.Count(page.Tree, "[e")
		}
		if lines != 202 || !strings.Contains(page.Tree, `é…"`) {
			d.Errorf("%d lines, ending in %s", lines, page.Tree[len(page.Tree)-99:])
		}
	})

	run("keys", func(d driver) {
		d.open(home.page(`<form action=/find><input name=q aria-label=Query value=old><input type=date name=on aria-label=Day><button>Find</button></form>
			<div contenteditable aria-label=Note role=textbox>draft</div>`))
		query := d.ref("Query")
		d.call("act", params{"kind": "type", "ref": d.ref("Note"), "text": "final"})
		d.call("wait", params{"text": "final", "textGone": "draft"})
		d.call("act", params{"kind": "type", "ref": d.ref("Day"), "text": "2030-01-31"})
		d.call("act", params{"kind": "type", "ref": query, "text": ""})
		d.call("wait", params{"textGone": "old"})
		for _, key := range []string{"x", "Control+a", "é", "B", "c", "Backspace"} {
			d.call("act", params{"kind": "press", "key": key})
		}
		if got := d.call("act", params{"kind": "press", "key": "Enter", "ref": query}).URL; got != home.URL+"/find?q=%C3%A9B&on=2030-01-31" {
			d.Errorf("the form went to %s", got)
		}
	})

	run("scrolling", func(d driver) {
		d.open(home.page(`<body style="height: 5000px" onscroll="o.textContent = 'at ' + scrollY"><p id=o></p>
			<button style="position: absolute; top: 4000px" onclick="this.textContent = 'Reached'">Far</button>`))
		d.call("act", params{"kind": "scroll", "amount": 300})
		d.sees("at 300")
		d.call("act", params{"kind": "scroll", "direction": "up", "amount": 100, "ref": d.ref("Far")})
		d.sees("at 200")
		d.call("act", d.click("Far"))
		d.sees("Reached")
	})

	run("a hidden control is clicked by its label", func(d driver) {
		d.open(home.page(`<table><tr><td>Style<td><label><input type=radio style="width: 0; height: 0">Fancy</label></table>`))
		d.call("act", d.click("Fancy"))
		if tree := d.call("getScreenTree", nil).Tree; !strings.HasPrefix(tree, "row") || !strings.Contains(tree, `radio "Fancy" checked`) {
			d.Errorf("got\n%s", tree)
		}
	})

	run("a covered element is not clicked", func(d driver) {
		d.open(home.page(`<button>Under</button><div style="position: fixed; inset: 0">Cookies?</div>`))
		d.refused("act", d.click("Under"), codeElement, "Cookies?")
	})

	run("frames, of this site and of another", func(d driver) {
		inner := home.page(`<input aria-label=Inner id=i><button onclick="this.textContent = 'Got ' + i.value">Go</button>`)
		for _, url := range []string{inner, named(inner)} {
			d.open(home.page(`<div style="height: 2000px"></div><iframe style="margin-left: 400px" src="` + url + `"></iframe>`))
			d.sees("Inner")
			d.call("act", params{"kind": "type", "ref": d.ref("Inner"), "text": "hay"})
			d.call("act", d.click("Go"))
			d.sees("Got hay")
		}
	})

	run("dialogs", func(d driver) {
		opened := d.open(home.page(`<script>alert("Hello"); onbeforeunload = e => e.preventDefault()</script><p id=o></p>
			<button onclick="o.textContent = 'answer ' + confirm('Sure?')">Ask</button><input type=file aria-label=File>`))
		asked := d.call("act", d.click("Ask"))
		d.sees("answer false")
		d.call("act", params{"kind": "click", "ref": d.ref("Ask"), "acceptDialog": true})
		d.sees("answer true")
		upload := d.call("act", d.click("File"))
		home.mux.HandleFunc("/private", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("WWW-Authenticate", "Basic")
			http.Error(w, "Who goes there?", http.StatusUnauthorized)
		})
		private := d.open(home.URL + "/private")
		notes := fmt.Sprint(opened.Notes, asked.Notes, upload.Notes, private.Notes)
		for _, want := range []string{"Hello", "acceptDialog", "uploads are refused", "HTTP password"} {
			if !strings.Contains(notes, want) {
				d.Errorf("no %q in %s", want, notes)
			}
		}
	})

	run("a pop-up is current until it closes", func(d driver) {
		popUp := home.page(`<title>Pop</title><script>alert(1)</script><button onclick="window.close()">Done</button>`)
		first := home.page(`<a target=_blank href="` + popUp + `">Link</a><button onclick="window.open('` + popUp + `')">Open</button>`)
		d.open(first)
		for opener, closer := range map[string]func() params{
			"Link": func() params { return params{"kind": "close"} }, "Open": func() params { return d.click("Done") },
		} {
			if got := d.call("act", d.click(opener)); got.URL != popUp || !got.PopUp {
				d.Fatalf("%s led to %+v", opener, got.status)
			}
			d.call("act", closer())
			d.call("wait", params{"url": first})
		}
		if got := d.call("act", params{"kind": "close"}); got.URL != "about:blank" {
			d.Errorf("the last tab gave way to %+v", got.status)
		}
	})

	run("a click waits for its pop-up to load", func(d driver) {
		home.mux.HandleFunc("/late", func(http.ResponseWriter, *http.Request) { time.Sleep(300 * time.Millisecond) })
		popUp := home.page(`<body onload="location.hash = 'loaded'"><img src=/late>`)
		d.open(home.page(`<a target=_blank href="` + popUp + `">Link</a>`))
		if got := d.call("act", d.click("Link")); got.URL != popUp+"#loaded" {
			d.Errorf("the link led to %+v", got.status)
		}
		d.call("act", params{"kind": "close"})
	})

	run("failures say what to do", func(d driver) {
		home.mux.HandleFunc("/drop", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
		d.refused("act", navigate(home.URL+"/drop"), codeNavigation, "ERR_")
		d.refused("act", navigate(selfSigned.URL), codeNavigation, "ERR_CERT")
		d.open(home.URL)
		d.refused("wait", params{"text": "never", "timeoutMs": 1}, codeTimeout, `does not say "never"`)
		d.refused("wait", params{"ms": 30001}, codeArguments, "at most 30000")
		d.refused("act", params{"kind": "click"}, codeArguments, `ref: "e1"`)
		d.refused("act", params{"kind": "press", "key": "Hyper+x"}, codeArguments, "not a key")
		d.refused("act", params{"kind": "type", "ref": "e1", "text": strings.Repeat("x", maxTyped+1)}, codeArguments, "longer than")
		d.refused("act", navigate(home.URL+"/"+strings.Repeat("x", maxURL)), codeArguments, "longer than")
	})

	run("a page's own data loads", func(d driver) {
		d.open(home.page(`<body><script>Promise.all([URL.createObjectURL(new Blob(["blob"])), "data:,data"].map(async url => (await fetch(url)).text()))
			.then(texts => document.body.append(texts.join(" and ")))</script>`))
		d.sees("blob and data")
	})

	run("a server that never answers", func(d driver) {
		home.mux.HandleFunc("/slow", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		b.timeout = 500 * time.Millisecond
		d.refused("act", navigate(home.URL+"/slow"), codeTimeout, "navigate")
		b.timeout = time.Minute
		d.open(home.URL)
	})

	run("a page that hangs", func(d driver) {
		d.open(home.page(`<button onclick="for (;;);">Spin</button>`))
		spin := d.click("Spin")
		b.timeout = 500 * time.Millisecond
		d.refused("act", spin, codeTimeout, "navigate again")
		b.timeout = time.Minute
		if got := d.open(home.URL); got.Title != "Plain" {
			d.Errorf("the next page is %+v", got.status)
		}
	})
}
