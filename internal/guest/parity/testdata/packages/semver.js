import semver from "semver";
export default [semver.maxSatisfying(["1.2.3", "1.9.0", "2.0.0-rc.1"], "^1.2"), semver.inc("1.2.3", "preminor", "beta")];
