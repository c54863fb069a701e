import { parse, stringify } from "smol-toml";
export default stringify(parse('when = 1979-05-27T07:32:00-08:00\n[server]\nports = [80, 443]\n'));
