import Handlebars from "handlebars";
export default Handlebars.compile("{{#each items}}{{@index}}: {{this}};{{/each}}")({ items: ["<a>", "b"] });
