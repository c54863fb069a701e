import * as cheerio from "cheerio";
const $ = cheerio.load('<ul><li><a href="/a">A &amp; B</a><li class=last>&eacute;</ul>', { baseURI: "https://example.test/" });
export default [$("a").prop("href"), $("li.last").text(), $("ul").html()];
