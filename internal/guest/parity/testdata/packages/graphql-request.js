import { GraphQLClient, gql } from "graphql-request";
export default await new GraphQLClient(`${context.url}/graphql`).request(gql`query User($id: ID!) { user(id: $id) { name } }`, { id: 1 });
