import aws4 from "aws4";
const request = { host: "sqs.eu-west-1.example.test", service: "sqs", region: "eu-west-1", path: "/?Action=Send Message", body: "é", headers: { "X-Amz-Date": "20240101T000000Z" } };
export default aws4.sign(request, { accessKeyId: "id", secretAccessKey: "key" }).headers;
