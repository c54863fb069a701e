import markdownit from "markdown-it";
export default markdownit({ linkify: true, typographer: true }).render('"Quoted" at bücher.example.com &copy;');
