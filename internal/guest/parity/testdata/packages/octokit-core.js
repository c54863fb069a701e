import { Octokit } from "@octokit/core";
export default (await new Octokit({ auth: "token", baseUrl: context.url }).request("POST /repos/{owner}/{repo}/issues", { owner: "a", repo: "b", title: "é" })).data;
