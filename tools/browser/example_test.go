package browser_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/policy"
	"github.com/hutch-sandbox/hutch/script"
	"github.com/hutch-sandbox/hutch/tools/browser"
)

// A script fills in a form, and reads the answer.
func Example() {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, `<h1>%d letters</h1><form method=post><input name=word aria-label=Word></form>`, len(r.FormValue("word")))
	}))
	defer site.Close()

	runner, err := hutch.New(policy.Default())
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = runner.Close() }()
	b, err := browser.New(browser.Config{Origins: []string{site.URL}})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer func() { _ = b.Close() }()

	answer, _, err := script.Eval[string](context.Background(), runner, script.Script{
		CodeMode: &script.CodeMode{Tools: b.Tools()},
		Context:  site.URL,
		Source: `
			const find = async (role) => (await browser.getScreenTree()).nodes.find((n) => n.role === role);
			await browser.act({kind: "navigate", url: context});
			await browser.act({kind: "type", ref: (await find("textbox")).ref, text: "rabbit", submit: true});
			return (await find("heading")).name`,
	})
	fmt.Println(answer, err)
	// Output: 6 letters <nil>
}
