package template_test

import (
	"fmt"
	"log"

	"github.com/hutch-sandbox/hutch/template"
)

func Example() {
	context := map[string]any{"environment": map[string]any{"baseUrl": "https://staging.example.com"}}
	url, err := template.Render(`{{ environment.baseUrl }}/{{ path | default("healthz") }}`, context, template.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(url)
	// Output: https://staging.example.com/healthz
}

func ExampleApply() {
	type Check struct {
		URL    string `template:"templatable"`
		Token  string `template:"secret"`
		Script string
	}
	check, err := template.Apply(
		Check{URL: "https://{{ host }}/", Token: "Bearer ${{ secrets.API }}", Script: "echo {{ host }}"},
		map[string]any{"host": "example.com"},
		template.Options{Strict: true, Secret: func(name string) (string, error) { return "value-of-" + name, nil }},
	)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%+v\n", check)
	// Output: {URL:https://example.com/ Token:Bearer value-of-API Script:echo {{ host }}}
}

func ExampleSchema_Apply() {
	schema, err := template.ParseSchema([]byte(`{"properties": {"url": {"type": "string", "x-templatable": true}}}`))
	if err != nil {
		log.Fatal(err)
	}
	config := map[string]any{"url": "https://{{ host }}/", "body": "{{ kept }}"}
	out, err := schema.Apply(config, map[string]any{"host": "example.com"}, template.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(out)
	// Output: map[body:{{ kept }} url:https://example.com/]
}
