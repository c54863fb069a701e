import JSZip from "jszip";
const archive = await new JSZip().file("é/a.txt", "hello ".repeat(50)).generateAsync({ type: "uint8array", compression: "DEFLATE" });
export default await (await JSZip.loadAsync(archive)).file("é/a.txt").async("string");
