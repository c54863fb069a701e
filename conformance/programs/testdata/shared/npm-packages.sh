# Makes packages/dep1.tgz to packages/dep3.tgz. Each exports its number.
mkdir -p packages/package
for n in 1 2 3; do
	echo "{\"name\": \"dep$n\", \"version\": \"1.0.0\"}" >packages/package/package.json
	echo "module.exports = $n" >packages/package/index.js
	tar --directory packages --create --gzip --file packages/dep$n.tgz package
done
rm -r packages/package
