import { AwsClient } from "aws4fetch";
const client = new AwsClient({ accessKeyId: "id", secretAccessKey: "key", service: "s3", region: "us-east-1" });
export default (await client.sign("https://bucket.example.test/a b.txt", { aws: { signQuery: true, datetime: "20240101T000000Z" } })).url;
