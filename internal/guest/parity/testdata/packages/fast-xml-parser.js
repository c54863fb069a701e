import { XMLParser } from "fast-xml-parser";
export default new XMLParser({ ignoreAttributes: false }).parse('<feed><item id="1">a &amp; b</item><item id="2"><![CDATA[<c>]]></item></feed>');
