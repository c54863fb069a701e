import bcrypt from "bcryptjs";
export default await bcrypt.compare("pässword", await bcrypt.hash("pässword", 4));
